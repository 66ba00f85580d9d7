"""What `install.py` does. All but `sample` runs on a bare Python, before any library is installed."""
