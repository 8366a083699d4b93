import json


def test_each_question_and_fix_is_one_call_with_a_short_answer(curator, shared_data):
    def call(tool, **arguments):
        result = curator.call(tool, **arguments)
        # About 4,000 tokens.
        assert len(json.dumps(result, separators=(",", ":"))) < 16_000, tool
        return result

    lists = shared_data / "companies"
    call("import_file", path=str(lists / "fortune1000_2024.csv"), dataset="fortune")
    lfai = call("import_file", path=str(lists / "lfai_landscape.csv"), dataset="lfai")

    by_state = call("search", dataset="fortune", group_by="state")
    assert by_state["items"][0]["value"] == "California"
    assert call("search", filters={"domain": {"missing": True}})["total"] > 20
    assert call("list_runs", since="7d")["total"] == 2
    assert call("list_changes", run=lfai["run"])["next_cursor"]
    assert call("neighbors", ref="microsoft.com", depth=2)["truncated"]
    assert call("get_entity", ref="microsoft.com", include=["sources", "history"])["history"]
    assert call("get_dataset", dataset="fortune")["metrics"]["total"] == 1000

    review = call("list_reviews")["items"][0]
    call("decide_reviews", decisions=[{"id": review["id"], "decision": "reject"}])
    call("edit_entity", ref="walmart.com", set={"city": "Rogers"})
    call("remove_entities", refs=["apple.com"], dataset="fortune")
    call(
        "undo", merge=call("merge_entities", winner="exxonmobil.com", loser="chevron.com")["merge"]
    )
    call("undo", run=lfai["run"])
    assert call("search", dataset="fortune")["total"] == 999
    assert call("audit")["ok"]
