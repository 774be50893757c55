from laser_ros.estimate import Stage


def is_localized(best, fit):
    if best.stage is not Stage.LASER:
        return best.probability > 0.98
    return bool(best.probability > 0.98 and fit.agreements[-1] > 0)
