async def test_the_description_explains_the_fields_of_requests(web):
    schemas = (await web.get("/openapi.json"))["components"]["schemas"]
    for model, field, words in [
        ("Post", "reply_to", "A reply to an agent addresses it"),
        ("NewThread", "dm", "your one DM"),
        ("Approval", "prefix", "start with these words"),
    ]:
        assert words in schemas[model]["properties"][field]["description"]
