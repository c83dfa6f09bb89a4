"""Language models that plan: running, training and scoring them."""
