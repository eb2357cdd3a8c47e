#pragma once

#include <map>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "layout/layouts.hpp"

// From the names of classes, as annotations write them, to labels.
namespace lumi_pack::layout {

using Names = std::vector<std::string>;

/// A list of classes that comes with the annotations.
struct DeclaredClasses {
  Names names;
  bool by_number = false;  ///< Whether annotations write a class as its place in the list.
};

/// Sets the schema's classes: those of `--classes`, or else the declared ones, or else `written` sorted.
/// Returns the number of each that is written.
[[nodiscard]] std::map<std::string, std::int32_t> number_classes(const std::set<std::string>& written,
                                                                 const DeclaredClasses& declared,
                                                                 const Request& request, Catalog& catalog);

/// Adds a field, named so unless another is, and returns its place.
std::size_t add_unique_field(Field field, Catalog& catalog);

/// Adds the field that is the label where a picture may have several of the schema's classes. Throws
/// DataError if there are too many of both.
std::size_t add_multi_hot(std::size_t samples, Catalog& catalog);

/// Gives each sample its one class or, with `several`, a multi-hot vector. A sample without a list is
/// unlabelled.
void label_by_names(const std::vector<std::optional<Names>>& names, bool several,
                    const DeclaredClasses& declared, std::span<Sample> samples, const Request& request,
                    Catalog& catalog);

}  // namespace lumi_pack::layout
