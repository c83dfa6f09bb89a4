"""An audit and its common actions, as sentences, as terminal text and as a page."""
