"""The feature maps. Each is one class, which draws its features and knows their kernel."""
