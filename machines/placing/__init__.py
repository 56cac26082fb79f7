"""The three ways to find the message that a piece of text belongs to. A call uses one of them."""
