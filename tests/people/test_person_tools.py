def test_people_through_the_tools(mcp_as):
    curator = mcp_as("curator")
    curator.call("add_entities", records=[{"name": "Acme", "website": "acme.example"}])
    dana = {"name": "Dana Quillfeather", "title": "CTO", "company_domain": "acme.example"}
    [added] = curator.call("add_entities", kind="person", records=[dana])["results"]
    [found] = curator.call("match", kind="person", records=[dana])["results"]
    assert found["candidates"][0]["entity"] == added["entity"]
    link = {"company": "acme", "type": "founder", "start_date": "2020-01-05"}
    edited = curator.call("edit_entity", ref=added["entity"]["id"], links=[link])
    assert edited["entity"]["links"][0]["start_date"] == "2020-01-05"
    founders = {"kind": "person", "filters": {"relationship_type": ["founder"]}}
    assert curator.call("search", **founders)["total"] == 1
    curator.call("undo", run=edited["run"])
    assert curator.call("search", **founders)["total"] == 0
