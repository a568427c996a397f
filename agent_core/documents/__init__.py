"""Files as structured text (`readers`), and as tables that can be queried with SQL (`tables`)."""
