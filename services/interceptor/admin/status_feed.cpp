#include "interceptor/admin/status_feed.h"

#include <algorithm>
#include <set>
#include <utility>

#include <fmt/format.h>

#include "interceptor/admin/traffic.h"

namespace kedahttp::interceptor {

StatusFeed::StatusFeed(net::Loop& loop, const Catalog& catalog, const NoWakeFile& no_wake,
                       const std::optional<PeerGroup>& peers, uint16_t admin_port,
                       std::string internal_token_file)
    : loop_(loop),
      catalog_(catalog),
      no_wake_(no_wake),
      peers_(peers),
      admin_port_(admin_port),
      token_(std::move(internal_token_file)),
      sweep_(loop) {}

void StatusFeed::ServeStatus(const net::ServerRequest& request, const AdminPort::Reply& reply) {
  if (request.method != "GET" && request.method != "HEAD") {
    return reply(net::TextResponse(405, "use GET\n"));
  }
  if (!catalog_.synced()) return reply(NoRoutesYet());
  if (std::ranges::count_if(readers_, [](const Reader& other) { return other.awaited > 0; }) >=
      std::ptrdiff_t{kMaxReaders}) {
    return reply(net::TextResponse(503, "there are too many readers\n"));
  }
  absl::StatusOr<StatusDraft> draft = DraftStatus(catalog_, no_wake_, request);
  if (!draft.ok()) {
    return reply(net::TextResponse(400, fmt::format("{}\n", Message(draft.status()))));
  }
  Json traffic = ReportTraffic(catalog_, draft->keys, draft->with_callers);
  readers_.push_back({reply, *std::move(draft), std::move(traffic)});
  Reader& reader = readers_.back();
  if (peers_) {
    for (const api::Endpoint& peer : peers_->others()) Ask(peer, reader);
  }
  if (reader.awaited == 0) Answer(reader);
}

void StatusFeed::Ask(const api::Endpoint& peer, Reader& reader) {
  constexpr size_t kLargestReport = size_t{8} << 20;
  net::ClientRequest request{
      .method = "POST",
      .target = std::string(kTrafficPath),
      .body = Json(Json::Array(reader.draft.keys.begin(), reader.draft.keys.end())).Dump(),
      .timeout = kLongestWait,
      .max_bytes = kLargestReport};
  if (reader.draft.with_callers) {
    request.headers.emplace_back(net::kProofHeader,
                                 token_.ProofFor(net::InterceptorAudience(peer.address)));
  }
  ++reader.awaited;
  net::Client& client =
      reader.clients.emplace_back(loop_, net::ClientOptions{.server = {peer.address, admin_port_}});
  reader.calls.Add(client.Fetch(
      std::move(request), [this, &reader, peer](const absl::StatusOr<net::Response>& response) {
        const bool answered = response.ok() && response->status == 200;
        const Json report = answered ? Json::Parse(response->body).value_or(Json()) : Json();
        const std::string& name = peer.pod_name.empty() ? peer.address : peer.pod_name;
        if (report.IsObject()) {
          AddTraffic(reader.traffic, report);
          reader.draft.status.At("Interceptors").Append(name);
        } else if (!peer.terminating) {
          reader.draft.status.At("Unanswered").Append(name);
        }
        if (--reader.awaited == 0) Answer(reader);
      }));
}

void StatusFeed::Answer(Reader& reader) {
  reader.reply(FinishStatus(std::move(reader.draft), reader.traffic));
  // Later, since this may be the callback of one of its clients.
  sweep_.After({},
               [this] { readers_.remove_if([](const Reader& one) { return one.awaited == 0; }); });
}

net::Response StatusFeed::ServeTraffic(const net::ServerRequest& request) {
  constexpr size_t kLargestQuestion = size_t{256} << 10;
  if (request.method != "POST") return net::TextResponse(405, "use POST\n");
  if (!catalog_.synced()) return NoRoutesYet();
  const Json asked =
      request.body.size() <= kLargestQuestion ? Json::Parse(request.body).value_or(Json()) : Json();
  if (!asked.IsArray() || asked.Items().size() > StatusDraft::kMaxKeys) {
    return net::TextResponse(
        400, fmt::format("send an array of up to {} routes' keys\n", StatusDraft::kMaxKeys));
  }
  std::set<std::string> keys;
  for (const Json& key : asked.Items()) keys.emplace(key.StringOr(""));
  const bool trusted =
      token_.Accepts(net::FindHeader(request.headers, net::kProofHeader).value_or(""),
                     net::InterceptorAudience(request.local_address));
  return net::JsonResponse(200, ReportTraffic(catalog_, {keys.begin(), keys.end()}, trusted));
}

}  // namespace kedahttp::interceptor
