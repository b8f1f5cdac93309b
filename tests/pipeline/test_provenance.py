from rffcurves.pipeline.provenance import provenance


def warnings_of(*texts):
    """Give each member of a sweep of n one task, which said these things."""
    tasks = [
        {"task": {"member": at, "serves": []}, "data": {}, "warnings": said, "gaps": []}
        for at, said in enumerate(texts)
    ]
    members = [{"swept": {"n_train": 10 * (at + 1)}} for at in range(len(texts))]
    record = {"settings": {"seed": 0}, "members": members}
    return provenance("mine", record, [{"tasks": tasks, "blas": []}])["warnings"]


def test_a_sweeps_warning_stands_once_and_says_where():
    assert warnings_of(["Off by 31%."], ["Off by 31%."]) == ["Off by 31%."]
    assert warnings_of([], ["Off by 31%."], ["Off by 4.5%."]) == [
        "At n = 20, and much the same at 1 more of the 3 settings: Off by 31%."
    ]


def test_warnings_of_different_columns_both_stand():
    said = ["'x1' gives the target away.", "'x2' gives the target away."]
    assert warnings_of(said, said) == said
