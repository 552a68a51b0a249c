//! A Kubernetes operator for YStream.
