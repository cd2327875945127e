"""k-medoids: exact, sampled, and by way of senators."""
