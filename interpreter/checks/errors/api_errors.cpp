// Reports the mistakes that the runtime has noticed in the program's API calls.
#include "interpreter/checks/reporting/checker_context.hpp"

namespace warpstep::checks {
namespace {

class ApiChecker final : public Observer {
 public:
  explicit ApiChecker(const CheckerContext& context) : reporter_(context.reporter) {}

  void on_api_error(const ApiError& error) override {
    reporter_.report({Kind::api_error, {error.site, true}}, {}, [&] {
      return Finding{.message = error.message,
                     .sites = {reporter_.host_site("API call", error.site)},
                     .fix = error.fix};
    });
  }

 private:
  Reporter& reporter_;
};

}  // namespace

std::unique_ptr<Observer> make_api_checker(const CheckerContext& context) {
  return std::make_unique<ApiChecker>(context);
}

}  // namespace warpstep::checks
