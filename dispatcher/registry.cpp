#include <keyrail/core/check.hpp>
#include <keyrail/core/suggest.hpp>
#include <keyrail/dispatcher/lowering.hpp>
#include <keyrail/dispatcher/registry.hpp>
#include <keyrail/dispatcher/schema.hpp>
#include <map>
#include <mutex>
#include <shared_mutex>

namespace keyrail {
namespace {

constinit Span<const Operator*> builtin_operators;

struct Registry {
  Registry() {
    for (const Operator* op : builtin_operators) operators.emplace(op->name(), op);
  }

  std::shared_mutex mutex;
  std::map<std::string_view, const Operator*> operators;
  std::vector<Registration*> registrations;
  std::vector<std::unique_ptr<Handler>> handlers;
};

Registry& registry() {
  static auto* const instance = new Registry();  // never destroyed: calls may come during exit
  return *instance;
}

/// Owns the text that a Definition only points to.
struct CustomText {
  std::string full_name;
  std::string schema_text;
};

class CustomOperator final : CustomText, public Operator {
 public:
  CustomOperator(const Schema& schema, std::unique_ptr<Handler> decomposition,
                 std::function<void(Lowering&)> shape_rule)
      : CustomText{schema.full_name(), to_string(schema)},
        Operator({.name = full_name.c_str(),
                  .schema = schema_text.c_str(),
                  .written = schema.written_mask(),
                  .scalars = schema.scalar_mask(),
                  .lower = shape_rule ? lower : nullptr,
                  .decompose = decomposition ? decompose : nullptr}),
        decomposition_(std::move(decomposition)),
        shape_rule_(std::move(shape_rule)) {
    check(!shape_rule_ || schema.mask([](const Parameter& p) {
      return p.type == Parameter::Type::kTensors;
    }) == 0,
          "{}: a shape rule cannot take a list of tensors", full_name);
  }

 private:
  static void lower(Lowering& lowering) {
    static_cast<const CustomOperator&>(lowering.op()).shape_rule_(lowering);
  }

  static void decompose(const Call& call) {
    static_cast<const CustomOperator&>(call.op).decomposition_->handle(call);
  }

  std::unique_ptr<Handler> decomposition_;
  std::function<void(Lowering&)> shape_rule_;
};

}  // namespace

void set_builtin_operators(Span<const Operator*> operators) { builtin_operators = operators; }

const Operator& find_operator(std::string_view name) {
  const std::shared_lock lock(registry().mutex);
  const auto& operators = registry().operators;
  if (const auto found = operators.find(name); found != operators.end()) return *found->second;
  std::vector<std::string> known;
  known.reserve(operators.size());
  for (const auto& entry : operators) known.emplace_back(entry.first);
  fail("there is no operator '{}'{}", name, did_you_mean(name, known));
}

std::vector<const Operator*> all_operators() {
  const std::shared_lock lock(registry().mutex);
  std::vector<const Operator*> operators;
  for (const auto& entry : registry().operators) operators.push_back(entry.second);
  return operators;
}

const Operator& define_operator(std::string_view schema, std::unique_ptr<Handler> decomposition,
                                std::function<void(Lowering&)> shape_rule) {
  auto op = std::make_unique<CustomOperator>(parse_schema(schema), std::move(decomposition),
                                             std::move(shape_rule));
  const std::lock_guard lock(registry().mutex);
  check(registry().operators.emplace(op->name(), op.get()).second,
        "the operator '{}' is already defined", op->name());
  return *op.release();
}

Registration::Registration(const Operator* op, Key key, std::unique_ptr<Handler> handler)
    : op_(op), key_(key), handler_(handler.get()) {
  const std::lock_guard lock(registry().mutex);
  registry().handlers.push_back(std::move(handler));
  registry().registrations.push_back(this);
  hidden_ = install(handler_);
}

Registration::~Registration() {
  const std::lock_guard lock(registry().mutex);
  std::erase(registry().registrations, this);
  for (Registration* later : registry().registrations) {
    if (later->op_ == op_ && later->key_ == key_ && later->hidden_ == handler_) {
      later->hidden_ = hidden_;
      return;
    }
  }
  install(hidden_);
}

const Handler* Registration::install(const Handler* handler) const {
  return op_ != nullptr ? op_->exchange_handler(key_, handler)
                        : exchange_key_fallback(key_, handler);
}

}  // namespace keyrail
