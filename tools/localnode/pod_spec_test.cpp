#include "localnode/pod_spec.h"

#include "kedahttp/testing/catch.h"

namespace kedahttp::localnode {
namespace {

Json Parsed(std::string_view text) {
  auto json = Json::Parse(text);
  REQUIRE(json.ok());
  return *json;
}

TEST_CASE("variables expand as the kubelet's do") {
  struct Row {
    std::string_view text, expanded;
  };
  const Row row = GENERATE(values<Row>({
      {"$(A)-$(A)", "1-1"},
      {"$(B)", "$(B)"},
      {"$$(A)", "$(A)"},
      {"$$$(A)", "$1"},
      {"$(A", "$(A"},
      {"$A $", "$A $"},
      {"$(NESTED)", "$(A)"},
  }));
  CAPTURE(row.text);
  CHECK(ExpandVariables(row.text, {{"A", "1"}, {"NESTED", "$(A)"}}) == row.expanded);
}

TEST_CASE("an image names the program, unless there is a command") {
  struct Row {
    std::string_view container, command;
  };
  const Row row = GENERATE(values<Row>({
      {R"({"image": "host:5000/team/scaler:1.2", "args": ["-v"]})", "scaler -v"},
      {R"({"image": "nginx@sha256:00"})", "nginx"},
      {R"({"image": "python:3-slim"})", "python3"},
      {R"json({"image": "x", "command": ["sh", "-c"], "args": ["$(A)"]})json", "sh -c 1"},
  }));
  CHECK(Join(CommandOf(Parsed(row.container), {{"A", "1"}}), " ") == row.command);
}

TEST_CASE("a missing source stops a volume, unless it is optional") {
  const PodFacts pod = {.object = Parsed(R"({"metadata": {"namespace": "n"}})")};
  Sources sources;
  sources.secrets["n/s"] = DecodeData(Parsed(R"({"kind": "Secret", "data": {"k": "aGk="}})"));
  const auto files = [&](std::string_view volume) {
    return FilesOf(pod, Parsed(volume), sources, {});
  };

  CHECK(files(R"({"secret": {"secretName": "s"}})").value() == Files{{"k", "hi"}});
  CHECK(
      files(R"({"secret": {"secretName": "s", "items": [{"key": "k", "path": "a/b"}]}})").value() ==
      Files{{"a/b", "hi"}});
  CHECK(files(R"({"configMap": {"name": "s", "optional": true}})").value().empty());
  CHECK(Message(files(R"({"configMap": {"name": "s"}})").status()) == R"(ConfigMap "s" not found)");
  CHECK_FALSE(files(R"({"secret": {"secretName": "s", "items": [{"key": "x"}]}})").ok());
}

}  // namespace
}  // namespace kedahttp::localnode
