exports_files(["workloads.py"])
