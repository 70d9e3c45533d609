from trusviewer.session.analysis.training_charts import epoch_charts


def test_a_score_of_zero_gives_no_negative_axis():
    _, chart = epoch_charts([{"epoch": 1, "epochs": 1, "loss": 1.0, "validation": {"auroc": 0.0}}])
    assert -0.01 < chart.y.low <= 0 < chart.y.high
