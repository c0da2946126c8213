// weft serve: a model over HTTP.
#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <fstream>
#include <memory>
#include <thread>

#include "tools/cli/messages.h"
#include "tools/cli/options/model_options.h"
#include "tools/cli/signals.h"
#include "tools/server/guard.h"
#include "tools/server/http/server.h"
#include "tools/server/model_watch.h"
#include "weft/core/text/wording.h"

namespace weft::cli {
namespace {

struct ServeFlags {
  ModelFlags model;
  MetadataFlags metadata;
  std::string name;
  std::string host = "127.0.0.1";
  std::optional<int64_t> port = 8000;
  std::string token_file;
  server::Policy policy;
  int64_t max_tokens = 4096;
  double timeout = 10;
  TextOptions text;
  ComputeSettings compute = {.max_memory = "2G"};
};

std::atomic<bool> is_asked_to_stop = false;

std::string read_token(const std::string& file) {
  const char* const variable = std::getenv("WEFT_TOKEN");
  if (file.empty() && variable == nullptr) return "";
  std::string line = file.empty() ? variable : "";
  if (!file.empty() && !std::getline(std::ifstream(file), line))
    throw IoError("cannot read a token from '", file, "'");
  if (line.starts_with("\xef\xbb\xbf")) line.erase(0, 3);
  const std::string_view token = text::trimmed(line);
  if (token.empty() ||
      !std::ranges::all_of(token, [](char letter) { return letter > ' ' && letter <= '~'; }))
    throw InvalidArgument("the token in ", file.empty() ? "WEFT_TOKEN" : file,
                          " must be printable ASCII, without spaces, and not empty");
  return std::string(token);
}

std::string name_for(const std::string& model) {
  const std::filesystem::path path = std::filesystem::absolute(model).lexically_normal();
  return std::filesystem::is_directory(path) ? (path / "").parent_path().filename() : path.stem();
}

tasks::Service load_service(const ServeFlags& flags) {
  return tasks::Service(tasks::with_overrides(flags.model.load(), flags.metadata.overrides()),
                        flags.text, {.compile = flags.compute.options()});
}

void reload(const ServeFlags& flags, server::Application& application) {
  try {
    application.replace(load_service(flags));
    note(join_text("loaded ", flags.model.path, " again"));
  } catch (const std::exception& error) {
    application.metrics().count_failed_reload();
    complain(join_text("the model stays as it was: ", error.what()));
  }
}

void serve(ServeFlags& flags) {
  if (flags.port > UINT16_MAX) throw UsageError("--port is at most ", UINT16_MAX);
  flags.policy.is_local = server::is_loopback(flags.host);
  flags.policy.token = read_token(flags.token_file);
  if (!flags.policy.is_local && flags.policy.token.empty())
    throw UsageError("other machines could reach ", flags.host,
                     ", so give a token by --token-file or WEFT_TOKEN");
  if (flags.name.empty()) flags.name = name_for(flags.model.path);

  server::ModelWatch watch(flags.model.path);
  server::Application application({flags.name, load_service(flags), flags.max_tokens},
                                  flags.policy);
  std::signal(SIGPIPE, SIG_IGN);
  const server::Server server(application, flags.host, static_cast<int>(*flags.port),
                              server::Seconds(flags.timeout));
  // It ends before the server does, so that a second signal cuts the wait short.
  const SignalScope signals({SIGINT, SIGTERM, SIGHUP}, [](int) { is_asked_to_stop = true; });
  const bool needs_brackets = flags.host.find(':') != std::string::npos;
  note(join_text("serving '", flags.name, "' at http://",
                 needs_brackets ? '[' + flags.host + ']' : flags.host, ':', server.port()));
  for (int64_t tick = 1; !is_asked_to_stop; ++tick) {
    std::this_thread::sleep_for(server::Seconds(0.05));
    if (tick % 10 == 0 && watch.has_changed()) reload(flags, application);
  }
  note("stopping, once the requests in progress are answered");
}

}  // namespace

Command serve_command() {
  const auto flags = std::make_shared<ServeFlags>();
  Command command = {
      .name = "serve",
      .summary = "Answer requests for a model over HTTP",
      .example = "weft serve all-MiniLM-L6-v2 --port 8000",
      .options = {flags->model.argument(),
                  {"--name", "NAME", &flags->name,
                   "What requests call the model (default: its file's name)"},
                  {"--host", "HOST", &flags->host, "The address to listen on (default: 127.0.0.1)"},
                  {"--port", "N", &flags->port, "Default: 8000; 0 is any that is free"},
                  {"--token-file", "FILE", &flags->token_file,
                   "Holds the token that requests must bear (default: WEFT_TOKEN)"}},
      .run = [flags] { serve(*flags); }};
  command.add_group(
      "Limits",
      {{"--max-queue", "N", &flags->policy.max_queue,
        "Requests that compute or wait (default: 128)"},
       {"--max-tokens", "N", &flags->max_tokens, "The most to generate for one (default: 4096)"},
       {"--timeout", "SECONDS", &flags->timeout, "How long a client may dawdle (default: 10)"},
       {"--truncate", "", &flags->text.truncates,
        "Cut texts that are too long to embed or classify"}});
  flags->compute.attach(command);
  flags->model.attach(command);
  flags->metadata.attach(command);
  return command;
}

}  // namespace weft::cli
