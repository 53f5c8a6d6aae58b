#include "interceptor/codec/http2_server.h"

#include <algorithm>
#include <string>
#include <utility>

#include "interceptor/codec/websocket.h"
#include "interceptor/io/buffer.h"

namespace kedahttp::codec {
namespace {

/// What HTTP/2 allows, and an HTTP/1.1 server could not be given safely.
Failure CheckHttp2Request(Head& head) {
  for (const Field& field : head.local_fields) {
    if (field.name != "host") continue;
    if (head.authority.empty()) head.authority = field.value;
    if (!EqualsIgnoreCase(field.value, head.authority)) return Failure::kBadHost;
  }
  if (!IsAuthority(head.authority)) return Failure::kBadHost;
  if (head.method == "CONNECT") {
    const bool one_protocol = !head.upgrade.empty() && !OffersHttp(head.upgrade) &&
                              head.upgrade.find_first_of(", \t") == std::string_view::npos;
    if (!one_protocol) return Failure::kConnectMethod;
  }
  const bool asks_server = head.target == "*" && head.method == "OPTIONS";
  return head.target.starts_with('/') || asks_server ? Failure::kNone : Failure::kBadPath;
}

}  // namespace

class Http2Server::RequestStream final : public Http2Stream {
 public:
  RequestStream(Http2Server& server, int32_t id) : Http2Stream(server, id), server_(server) {}

  static void* operator new(size_t size) { return io::TakeBlock(size); }
  static void operator delete(void* block) { io::GiveBlock(block); }

  void SendHead(const Head& head) override {
    if (closed_) return;
    if (head.informational() || !withheld_) return Submit(head, head.status);
    // To this client any 2xx says that the tunnel is open.
    if (head.status != 101) return Submit(head, head.status / 100 == 2 ? 502 : head.status);

    Head opening = head;
    opening.length.reset();
    const Field* accept = head.Find("sec-websocket-accept");
    opening.has_body =
        key_.empty() || (accept != nullptr && accept->value == WebSocketAccept(key_));
    opening.Remove("sec-websocket-accept");
    Submit(opening, opening.has_body ? 200 : 502);
    opening.has_body ? ReleaseBody() : LoseLater(Loss::kCutShort);
  }

 private:
  void OnHeadFrame(Head& head, bool fits) override {
    reading_ = head.has_body ? Progress::kBody : Progress::kDone;
    const Failure failure = fits ? CheckHttp2Request(head) : Failure::kHeadTooLarge;
    if (failure != Failure::kNone) {
      head.upgrade = {};
    } else if (head.method == "CONNECT") {
      TurnIntoUpgrade(head);
    }
    server_.host_.OnRequest(*this, server_.client_, head, failure);
  }

  /// RFC 8441. What the client sends belongs to the tunnel, and waits for it.
  void TurnIntoUpgrade(Head& head) {
    head.method = "GET";
    head.has_body = false;
    head.length.reset();
    head.Add("Upgrade", head.upgrade);  // For rules that name it.
    reading_ = Progress::kBody;
    withheld_ = true;
    if (!EqualsIgnoreCase(head.upgrade, "websocket")) return;
    key_ = NewWebSocketKey();
    head.Remove("sec-websocket-key");
    head.Add("Sec-WebSocket-Key", key_);
  }

  void Submit(const Head& head, int status) {
    const std::string code = std::to_string(status);
    FieldList list;
    list.Add(":status", code);
    list.Add(head.fields);
    if (status < 200) {
      nghttp2_submit_headers(session_.native(), NGHTTP2_FLAG_NONE, id_, nullptr, list.data(),
                             list.size(), nullptr);
    } else {
      if (head.length && status != 204) list.AddLength(*head.length);
      nghttp2_submit_response(session_.native(), id_, list.data(), list.size(), BodySource(head));
    }
    session_.ScheduleWrite();
  }

  [[nodiscard]] std::optional<Loss> LossAtClose(uint32_t /*code*/) const override {
    if (end_received_ && end_written_) return std::nullopt;
    return Loss::kCutShort;
  }

  Http2Server& server_;
  std::string key_;
};

void Http2Server::Serve(Context& context, ServerHost& host, std::unique_ptr<io::Channel> channel,
                        ClientInfo client) {
  host.OnOpened(*new Http2Server(context, host, std::move(channel), std::move(client)));
}

Http2Server::Http2Server(Context& context, ServerHost& host, std::unique_ptr<io::Channel> channel,
                         ClientInfo client)
    : Http2Session(context, std::move(channel), Role::kServer, *this,
                   {{NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS, kMaxStreams},
                    {NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, Http2Stream::kFirstWindow},
                    {NGHTTP2_SETTINGS_ENABLE_CONNECT_PROTOCOL, 1}}),
      host_(host),
      client_(std::move(client)),
      drain_timer_(context.loop, [this] { SayLastStream(); }) {
  client_.protocol = "HTTP/2.0";
  MarkUnused(context.unused, context.loop.now());
}

// nghttp2 cannot tell a number that was left out from a stream that it has forgotten, and ignores
// a request on either. The client would wait for ever.
void Http2Server::OnFrameBegins(const nghttp2_frame_hd& frame) {
  if (frame.type != NGHTTP2_HEADERS) return;
  const int32_t id = frame.stream_id;
  if (id > skipped_above_ && id < skipped_below_) return Terminate(NGHTTP2_PROTOCOL_ERROR);
  if (id - 2 > highest_id_) {
    skipped_above_ = highest_id_;
    skipped_below_ = id;
  }
  highest_id_ = std::max(highest_id_, id);
}

void Http2Server::OnRequestBegins(int32_t id) {
  // The GOAWAY may not have left yet, but will tell the client that this one was not processed.
  // And one read can bring many heads, each far larger than its compressed form.
  if (draining_ == Draining::kLastStreamSaid || !usable() || context().loop.memory.far_exceeded()) {
    nghttp2_submit_rst_stream(native(), NGHTTP2_FLAG_NONE, id, NGHTTP2_REFUSED_STREAM);
    return;
  }
  Http2Stream* stream = new RequestStream(*this, id);
  nghttp2_session_set_stream_user_data(native(), id, stream);
}

void Http2Server::OnControlFrame(const nghttp2_frame& frame) {
  if (frame.hd.type == NGHTTP2_PING && (frame.hd.flags & NGHTTP2_FLAG_ACK) != 0) SayLastStream();
}

void Http2Server::Drain() {
  if (!usable() || draining_ != Draining::kNo) return;
  draining_ = Draining::kWarned;
  nghttp2_submit_shutdown_notice(native());
  ScheduleWrite();
  drain_timer_.After(context().limits.drain_grace);
}

// Its answer comes after every request that was sent before the client had the warning. Submitted
// together, it would overtake the warning.
void Http2Server::OnGoAwayWritten() {
  if (draining_ == Draining::kWarned) nghttp2_submit_ping(native(), NGHTTP2_FLAG_NONE, nullptr);
}

void Http2Server::SayLastStream() {
  if (!usable() || draining_ != Draining::kWarned) return;
  draining_ = Draining::kLastStreamSaid;
  nghttp2_submit_goaway(native(), NGHTTP2_FLAG_NONE,
                        nghttp2_session_get_last_proc_stream_id(native()), NGHTTP2_NO_ERROR,
                        nullptr, 0);
  ScheduleWrite();
}

void Http2Server::OnUse(bool unused) {
  unused ? MarkUnused(context().unused, context().loop.now()) : MarkUsed();
}

void Http2Server::ListMemoryHolders(std::vector<MemoryHolder>& holders) {
  const size_t before = holders.size();
  const size_t own = ListStreams(holders);
  // Its end would take every stream with it, so it ranks by what it costs for each.
  const size_t streams = holders.size() - before;
  holders.push_back({own / (streams + 1), long_unused(context().loop.now()), [this] { EndNow(); }});
}

void Http2Server::OnEnded() {
  MarkUsed();
  host_.OnClosed(*this);
}

}  // namespace kedahttp::codec
