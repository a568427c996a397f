"""What people make of answers: ratings, and learning from their words."""
