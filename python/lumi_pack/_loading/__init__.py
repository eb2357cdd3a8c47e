"""The Loader, and the way of a batch from the C++ loader to the user."""
