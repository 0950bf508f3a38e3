"""HTTP only: the workers' site and the Requester API."""
