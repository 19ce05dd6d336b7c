"""What a browser that is a run behind sends back."""

from tests.test_pages import rerun, visit


def test_a_label_that_is_out_of_date_is_not_taken_for_a_choice():
    app = visit(left="exact", right="exact")
    states = app._tree.get_widget_states()
    next(state for state in states.widgets if state.id == app.selectbox(key="left").id).string_value = "An old label"
    app._run(states)
    assert app.query_params["left"] in ("exact", ["exact"]) and not app.error
    assert rerun(app.selectbox(key="left").select("gru")).query_params["left"] in ("gru", ["gru"])
