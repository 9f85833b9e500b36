"""From a dump to labels: projects, choosing posts, batches and agreement."""
