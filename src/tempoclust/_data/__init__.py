"""The only code that knows layouts, missing values and result slots."""
