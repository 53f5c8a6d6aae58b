#include "operator/drain/interceptor_rounds.h"

#include <algorithm>
#include <chrono>

#include "kedahttp/api/route.h"

namespace kedahttp::controller {
namespace {

// One that hangs delays every scale-in by this much a round.
constexpr Duration kDrainAnswerTimeout = std::chrono::seconds(2);
constexpr size_t kLargestDrainAnswer = size_t{8} << 20;

absl::StatusOr<api::DrainAnswer> DrainAnswerIn(const absl::StatusOr<net::Response>& response) {
  if (!response.ok()) return response.status();
  if (response->status == 403) return Invalid("it has another internal token, or none");
  if (response->status != 200) return Invalid("it answers with status {}", response->status);
  return api::DrainAnswer::Parse(response->body);
}

}  // namespace

InterceptorRounds::InterceptorRounds(const kube::Client& client, const Options& options)
    : loop_(client.loop()),
      service_(api::ObjectKey(options.election.in_namespace, options.interception.admin_service)),
      token_(options.internal_token_file),
      end_(loop_),
      pods_(client, {options.election.in_namespace, options.interception.admin_service}, {}) {}

void InterceptorRounds::Ask(const api::DrainOrder& order,
                            std::function<void(const Requests&)> on_done) {
  on_done_ = std::move(on_done);
  sum_.emplace();
  const api::EndpointsPtr pods = pods_.Find(service_);
  if (pods->all.empty()) sum_ = Unavailable("no pod of Service {} can be seen", service_);
  std::erase_if(interceptors_, [&](const auto& known) {
    return std::ranges::count(pods->all, known.first, &api::Endpoint::address) == 0;
  });
  const std::string body = order.Dump();
  // One that is terminating may still carry streams.
  for (const api::Endpoint& pod : pods->all) {
    if (pod.ports.empty()) continue;
    const net::HostPort server{pod.address, pod.FindPort("admin").value_or(pod.ports.front().port)};
    Interceptor& interceptor = interceptors_.try_emplace(pod.address, loop_, server).first->second;
    interceptor.call = interceptor.client.Fetch(
        {.method = "POST",
         .target = std::string(api::DrainOrder::kPath),
         .headers = {{std::string(net::kProofHeader),
                      token_.ProofFor(net::InterceptorAudience(pod.address))}},
         .body = body,
         .timeout = kDrainAnswerTimeout,
         .max_bytes = kLargestDrainAnswer},
        [this, pod](const absl::StatusOr<net::Response>& response) { OnAnswer(pod, response); });
  }
  EndIfAnswered();
}

void InterceptorRounds::OnAnswer(const api::Endpoint& pod,
                                 const absl::StatusOr<net::Response>& response) {
  absl::StatusOr<api::DrainAnswer> answer = DrainAnswerIn(response);
  api::DrainAnswer& last = interceptors_.at(pod.address).last;
  if (answer.ok()) last = *answer;
  // One that has gone refuses the call. One that is only slow still has its requests.
  if (!pod.ready && absl::IsDeadlineExceeded(answer.status())) answer = last;
  if (!answer.ok() && pod.ready) {
    sum_ = Unavailable("cannot ask {}: {}", pod.pod_name, Message(answer.status()));
  } else if (answer.ok() && sum_.ok()) {
    for (const auto& [uid, requests] : answer->requests) (*sum_)[uid] += requests;
  }
  EndIfAnswered();
}

void InterceptorRounds::EndIfAnswered() {
  const auto is_asked = [](const auto& interceptor) { return interceptor.second.call.active(); };
  if (std::ranges::any_of(interceptors_, is_asked)) return;
  end_.After({}, [this] { std::exchange(on_done_, {})(std::exchange(sum_, Requests())); });
}

}  // namespace kedahttp::controller
