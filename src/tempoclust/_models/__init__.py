"""Arrays in, fits out: the linear model, scaling, splines."""
