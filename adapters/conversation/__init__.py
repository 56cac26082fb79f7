"""`Conversation`: a router, and three parts that know neither it nor each other."""
