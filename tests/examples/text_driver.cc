// Lets the Python tests call the tokenizer and the chat template. It reads one JSON request from
// standard input, and writes one reply:
//
//   "folder": PATH, or "gguf": METADATA
//   "encode": [TEXT, ...]        -> "ids", and "plain_ids" without the special tokens
//   "decode": [[ID, ...], ...]   -> "texts"
//   "chat": [MESSAGE, ...]       -> "chat", without and with the generation prompt
//
// If anything is refused, the reply has only "error".

#include <exception>
#include <iostream>
#include <string>
#include <vector>

#include "examples/text/chat/chat_template.h"
#include "examples/text/tokenizer/tokenizer.h"
#include "nlohmann/json.hpp"

namespace text {
namespace {

using nlohmann::json;

template <typename T>
T Load(const json& request) {
  if (request.contains("gguf")) return T::FromGguf(request["gguf"]);
  return T(std::filesystem::path(request.at("folder").get<std::string>()));
}

json Chat(const json& request) {
  const auto chat = Load<ChatTemplate>(request);
  std::vector<Message> messages;
  for (const json& one : request["chat"]) messages.push_back({one.at("role"), one.at("content")});
  return {{"chat", json::array({chat.Render(messages, false), chat.Render(messages, true)})}};
}

json Tokenize(const json& request) {
  const auto tokenizer = Load<Tokenizer>(request);
  json reply = json::object();
  for (const json& text : request.value("encode", json())) {
    reply["ids"].push_back(tokenizer.Encode(text.get<std::string>()));
    reply["plain_ids"].push_back(tokenizer.Encode(text.get<std::string>(), /*add_special=*/false));
  }
  for (const json& ids : request.value("decode", json())) {
    TextStream stream(tokenizer);
    std::string text;
    for (const json& id : ids) text += stream.Append(id);
    reply["texts"].push_back(text + stream.Finish());
  }
  return reply;
}

json Reply(const json& request) try {
  return request.contains("chat") ? Chat(request) : Tokenize(request);
} catch (const std::exception& error) {
  return {{"error", error.what()}};
}

}  // namespace
}  // namespace text

int main() { std::cout << text::Reply(nlohmann::json::parse(std::cin)); }
