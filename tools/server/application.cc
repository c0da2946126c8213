#include "tools/server/application.h"

#include <charconv>

#include "tools/server/errors.h"
#include "tools/server/guard.h"
#include "weft/core/text/escaping.h"

namespace weft::server {
namespace {

/// Of all the bodies at one time.
constexpr size_t kMostHeldBytes = size_t{512} << 20;

[[noreturn]] void refuse_size() {
  throw Refusal(413, "the body has more than ", kMostBodyBytes >> 20, " MiB");
}

void require_plain_body(const Request& request) {
  const std::string_view length = request.header("content-length");
  size_t bytes = 0;
  if (length.find_first_not_of("0123456789") != std::string_view::npos)
    throw InvalidArgument("Content-Length is ", text::excerpt(length));
  if (std::from_chars(length.begin(), length.end(), bytes).ec == std::errc::result_out_of_range ||
      bytes > kMostBodyBytes)
    refuse_size();
  if (const std::string_view coding = request.header("content-encoding");
      !coding.empty() && coding != "identity")
    throw Refusal(415, "the body must not be compressed");
}

}  // namespace

Application::Application(Served model, Policy policy)
    : policy_(std::move(policy)), model_(std::make_shared<const Served>(std::move(model))) {}

std::shared_ptr<const Served> Application::model() const {
  const std::lock_guard lock(mutex_);
  return model_;
}

void Application::replace(tasks::Service service) {
  const std::shared_ptr<const Served> before = model();
  const std::lock_guard lock(mutex_);
  model_ =
      std::make_shared<const Served>(Served{before->name, std::move(service), before->max_tokens});
  metrics_.count_reload(before->service.counts());
}

Application::Exchange::~Exchange() {
  application_.held_bytes_ -= bytes_;
  if (is_queued_) --application_.queued_;
  const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start_;
  if (status_ != 0)
    application_.metrics_.count_request(route_ != nullptr ? route_->path : "other", status_,
                                        time.count());
}

Reply Application::Exchange::fail(const std::exception& error, std::string_view path) {
  Reply reply = reply_to_error(error, path);
  status_ = reply.status;
  return reply;
}

std::optional<Reply> Application::Exchange::screen(const Request& request) {
  const Policy& policy = application_.policy_;
  start_ = std::chrono::steady_clock::now();
  try {
    if (policy.is_local) require_local(request);
    // Before the route, whose errors name the model.
    if (!policy.token.empty() && !is_health_check(request)) require_token(request, policy.token);
    route_ = &find_route(request, application_.model()->name);
    require_plain_body(request);
    return std::nullopt;
  } catch (const std::exception& error) {
    return fail(error, request.path);
  }
}

void Application::Exchange::receive(size_t bytes) {
  bytes_ += bytes;
  const size_t held = application_.held_bytes_ += bytes;
  if (held > kMostHeldBytes) throw Refusal(503, "the server holds too many large requests");
  if (bytes_ > kMostBodyBytes) refuse_size();
}

Reply Application::Exchange::answer(const Request& request) {
  const std::shared_ptr<const Served> model = application_.model();
  try {
    is_queued_ = route_->method == "POST";
    if (is_queued_ && ++application_.queued_ > application_.policy_.max_queue)
      throw Refusal(503, "the server is busy with ", application_.policy_.max_queue, " requests");
    status_ = 200;
    if (route_->answer != nullptr) return route_->answer(*model, request);
    return {.body = application_.metrics_.report(model->service.counts(), application_.queued_),
            .type = "text/plain; version=0.0.4"};
  } catch (const std::exception& error) {
    if (std::exchange(is_queued_, false)) --application_.queued_;
    return fail(error, request.path);
  }
}

}  // namespace weft::server
