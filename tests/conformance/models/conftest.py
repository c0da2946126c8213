"""Ends the run with what the tests measured."""


def pytest_terminal_summary(terminalreporter):
    terminalreporter.section("measured")
    for outcome in ("passed", "failed"):
        for report in terminalreporter.stats.get(outcome, []):
            figures = ", ".join(f"{name} {value}" for name, value in report.user_properties)
            terminalreporter.line(f"{report.nodeid.rpartition('::')[2]}: {figures}")
