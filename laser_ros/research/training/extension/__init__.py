"""Training LASER's optional parts on top of a finished model, whose image branch stays as it is."""
