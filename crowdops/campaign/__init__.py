"""The operations of a campaign: post, collect, review, workers, budget, tick."""
