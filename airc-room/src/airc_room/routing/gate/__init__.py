"""The local stage of routing: thread structure and a small embedding model.

The gate asks four things of a message. What does it sound like (`styles`)? Does it want
an answer, going by the pauses, replies and names around it (`talk`)? Is an agent spoken
to, or only mentioned (`routing.naming`)? And whose field is it in (`topics`)? `rules`
turns those into a pick. One set of weights serves all personas.
"""
