#include <random>
#include <vector>

#include <boost/beast/http/basic_parser.hpp>

#include "interceptor/codec/http1_parser.h"
#include "interceptor/codec/test_rig.h"

namespace kedahttp::codec {
namespace {

namespace beast = boost::beast;

/// What a parser made of one message.
struct Reading {
  std::string outcome = "unfinished";
  std::string start, body;
  /// In bytes, once it is whole.
  size_t size = 0;

  [[nodiscard]] std::string ToString() const {
    return fmt::format("{} <{}> <{}> {}", outcome, start, body, size);
  }
};

/// Reads as a connection does: `more` says how many further bytes have come.
Reading ReadOurs(std::string_view bytes, bool is_request, const std::function<size_t()>& more) {
  using Kind = BodyReader::Step::Kind;
  Reading reading;
  Head head;
  std::optional<BodyReader> body;
  for (size_t taken = 0, come = 0; come < bytes.size();) {
    come = std::min(come + more(), bytes.size());
    // A block of the exact size, so that a sanitizer sees any read beyond it.
    const std::vector<char> block(bytes.begin() + taken, bytes.begin() + come);
    std::string_view input(block.data(), block.size());
    if (!body) {
      const ParsedHead parsed =
          is_request ? ParseRequest(input, 256, head) : ParseResponse(input, 256, false, head);
      if (parsed.failure != Failure::kNone) return {std::string(FactsOf(parsed.failure).word)};
      if (parsed.size == 0) continue;
      reading.start = is_request ? std::string(head.method) : std::to_string(head.status);
      body.emplace(parsed.framing, head.length.value_or(0));
      input.remove_prefix(parsed.size);
    }
    BodyReader::Step step{Kind::kData};
    while (step.kind == Kind::kData) {
      step = body->Next(input, head);
      input.remove_prefix(step.taken);
      reading.body += step.data;
    }
    taken = come - input.size();
    if (step.kind == Kind::kMalformed) return {"bad body", reading.start, reading.body};
    if (step.kind == Kind::kEnd) return {"whole", reading.start, reading.body, taken};
  }
  return reading;
}

template <bool kIsRequest>
class BeastReader : public beast::http::basic_parser<kIsRequest> {
 public:
  Reading Read(std::string_view bytes) {
    this->eager(true);
    beast::error_code error;
    reading_.size = this->put(boost::asio::const_buffer(bytes.data(), bytes.size()), error);
    if (this->is_done()) reading_.outcome = "whole";
    if (error && error != beast::http::error::need_more) reading_.outcome = "refused";
    return reading_;
  }

 private:
  using Text = beast::string_view;
  using Code = beast::error_code;

  void on_request_impl(beast::http::verb, Text method, Text, int, Code&) override {
    reading_.start = method;
  }
  void on_response_impl(int status, Text, int, Code&) override {
    reading_.start = std::to_string(status);
  }
  size_t on_body_impl(Text data, Code&) override {
    reading_.body.append(data.data(), data.size());
    return data.size();
  }
  size_t on_chunk_body_impl(uint64_t, Text data, Code& code) override {
    return on_body_impl(data, code);
  }
  void on_field_impl(beast::http::field, Text, Text, Code&) override {}
  void on_header_impl(Code&) override {}
  void on_body_init_impl(const boost::optional<uint64_t>&, Code&) override {}
  void on_chunk_header_impl(uint64_t, Text, Code&) override {}
  void on_finish_impl(Code&) override {}

  Reading reading_;
};

/// A valid message and the start of another, with up to three edits.
std::string MutatedMessage(bool is_request, std::mt19937& random) {
  static const std::vector<std::string> kRests = {
      "Content-Length: 0\r\n\r\n",
      "Connection: close, A\r\nA: some value\r\nContent-Length: 11\r\n\r\nhello world",
      "Transfer-Encoding: chunked\r\n\r\n5;x=y\r\nhello\r\nA\r\n0123456789\r\n0\r\nT: 1\r\n\r\n",
      "Transfer-Encoding: chunked\r\n\r\n1\r\na\r\n0\r\n\r\n",
  };
  static const std::vector<std::string> kPieces = {
      "\r",
      "\n",
      "\r\n",
      " ",
      "\t",
      ":",
      ",",
      ";",
      "0",
      "f",
      "\"",
      std::string(200, 'a'),
      "Content-Length: 5\r\n",
      "Transfer-Encoding: chunked\r\n",
      "chunked",
  };
  std::string bytes = is_request ? "POST /p?q HTTP/1.1\r\nHost: h\r\n" : "HTTP/1.1 200 OK\r\n";
  bytes += kRests[random() % kRests.size()] + "GET / HTTP/1.1\r\n\r\n";
  for (size_t edits = random() % 4; edits > 0; --edits) {
    const size_t at = random() % bytes.size();
    const size_t kind = random() % 3;
    if (kind == 0) bytes[at] = static_cast<char>(random());
    if (kind == 1) bytes.erase(at, 1 + random() % 3);
    if (kind == 2) bytes.insert(at, kPieces[random() % kPieces.size()]);
  }
  return bytes;
}

}  // namespace

TEST_CASE("any split of any bytes reads the same") {
  const bool is_request = GENERATE(true, false);
  std::mt19937 random(3);
  int whole = 0;
  for (int round = 0; round < 1500; ++round) {
    const std::string bytes = MutatedMessage(is_request, random);
    CAPTURE(Quote(bytes));
    const Reading at_once = ReadOurs(bytes, is_request, [&] { return bytes.size(); });
    const size_t most = round % 8 == 0 ? 1 : 30;
    const Reading split = ReadOurs(bytes, is_request, [&] { return 1 + random() % most; });
    REQUIRE(split.ToString() == at_once.ToString());
    whole += at_once.outcome == "whole" ? 1 : 0;
  }
  CHECK(whole > 400);
  CHECK(whole < 1100);
}

// Beast refuses a little that the RFCs allow, and chunk extensions that we drop unread.
TEST_CASE("Beast finds the same body and the same end in a message that both accept") {
  const bool is_request = GENERATE(true, false);
  std::mt19937 random(4);
  int compared = 0;
  for (int round = 0; round < 4000; ++round) {
    const std::string bytes = MutatedMessage(is_request, random);
    CAPTURE(Quote(bytes));
    const Reading ours = ReadOurs(bytes, is_request, [&] { return bytes.size(); });
    if (ours.outcome != "whole") continue;
    const Reading theirs =
        is_request ? BeastReader<true>().Read(bytes) : BeastReader<false>().Read(bytes);
    if (theirs.outcome == "refused") continue;
    REQUIRE(ours.ToString() == theirs.ToString());
    ++compared;
  }
  CHECK(compared > 1200);
}

}  // namespace kedahttp::codec
