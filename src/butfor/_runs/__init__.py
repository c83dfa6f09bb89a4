"""From a description of a run to its explainer and its inputs, for any front end.

Nothing here prints or exits: a choice that was made for the user goes to a `Notice`.
"""
