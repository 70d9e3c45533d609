from trusviewer.jobs.recipes import find_recipe

_TINY = {
    **{"epochs": 1, "batch_size": 4, "draws_per_case": 1},
    **{"roi_rows": 32, "roi_columns": 32, "backbone_width": 4, "blocks": 1, "width": 4},
    **{"cube": 24, "spacing_mm": 4, "filters": 2, "rows": 32, "columns": 32, "depth": 16},
    **{"slice_mm": 4, "slices_per_draw": 2},
}


def tiny(recipe):
    return [f"{key}={value}" for key, value in _TINY.items() if key in find_recipe(recipe).settings]


def options(settings):
    return [word for setting in settings for word in ("--set", setting)]
