#include "kedahttp/base/json.h"

#include "kedahttp/testing/catch.h"

namespace kedahttp {

TEST_CASE("JSON survives a round trip") {
  const std::string text = R"({"a":[1,-2.5,true,null,"x\n\"é"],"b":{},"c":[]})";
  const auto json = Json::Parse(text);
  REQUIRE(json.ok());
  CHECK(json->Dump() == text);
}

TEST_CASE("a wrong type or a missing member reads as nothing") {
  const Json json = Json::Object{{"n", 3}, {"s", "x"}, {"half", 0.5}};
  CHECK(json["n"].AsInt() == 3);
  CHECK_FALSE(json["n"].AsString());
  CHECK_FALSE(json["half"].AsInt());
  CHECK(json["s"]["deeper"]["still"].IsNull());
  CHECK(json["s"].Items().empty());
}

TEST_CASE("JSON equality ignores order and the spelling of numbers") {
  CHECK(*Json::Parse(R"({"a":1,"b":[2]})") == *Json::Parse(R"({"b":[2.0],"a":1})"));
  CHECK_FALSE(*Json::Parse(R"({"a":null})") == *Json::Parse(R"({"b":null})"));
  CHECK_FALSE(Json("1") == Json(true));
}

TEST_CASE("a value can be replaced by a part of itself") {
  Json json;
  json.At("spec").At("name") = "a name too long for a small string";
  json = json["spec"];
  CHECK(json["name"].StringOr("") == "a name too long for a small string");
}

TEST_CASE("bad JSON is an error") {
  const std::string text = GENERATE(values<std::string>(
      {"", "{", "[1,]", "1 2", std::string("1\0x", 3), std::string(100000, '[')}));
  CHECK_FALSE(Json::Parse(text).ok());
}

TEST_CASE("invalid UTF-8 and control bytes never reach the output") {
  CHECK(Json("a\xff\x1b\xed\xa0\x80").Dump() == "\"a\uFFFD\\u001b\uFFFD\uFFFD\uFFFD\"");
}

}  // namespace kedahttp
