"""Finds what makes a change pass its checks more easily. It points a reviewer there, and changes no verdict."""
