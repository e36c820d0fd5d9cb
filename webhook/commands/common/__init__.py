"""What several commands share. It imports none of them."""
