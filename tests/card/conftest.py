"""Tests that only a real card can run. They are collected only when there is one."""


def pytest_ignore_collect(config):
    return True if config.gpu != "real" else None
