def shifts(calibration, groups, sample, by_condition):
    import pandas as pd

    return pd.Series(0.0, groups.index.unique("group"))
