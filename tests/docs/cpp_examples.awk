# Makes each C++ block of the pages a test, whose `assert` is an expectation.
BEGIN {
  print "#include <filesystem>\n#include <fstream>\n#include <iostream>\n#include <vector>"
  print "#include \"gtest/gtest.h\"\n#include \"tenuto/tenuto.h\"\nnamespace tn = tenuto;"
  print "#undef assert\n#define assert(claim) EXPECT_TRUE(claim)"
}
inside && /^```/ { inside = 0; print "}" }
inside
$0 == "```cpp" {
  inside = 1
  page = FILENAME
  gsub(/.*\/|\.md$/, "", page)
  print "TEST(Manual, " page "_" FNR ") {\nstd::filesystem::current_path(testing::TempDir());"
  print "#line " FNR + 1 " \"" FILENAME "\""
}
