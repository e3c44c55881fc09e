exports_files(["build.yml"])
