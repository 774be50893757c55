def is_localized(fit):
    return bool(fit.hypothesis.probability > 0.95 and fit.agreement > 1.0)
