// The files of a model's folder that hold no weights: the tokenizer's, its code, its licence.
#pragma once

#include <string>
#include <vector>

#include "io/catalog.hpp"
#include "output_folder.hpp"

namespace MXKernels::detail::mxk {

struct SideFiles {
  std::string folder;
  std::vector<std::string> copied;  // as paths inside the folder, in order
  std::vector<std::string> left_out;
  Index bytes = 0;
};

SideFiles find_side_files(const files::Catalog& input);
void copy_side_files(const SideFiles& side_files, OutputFolder& output);

}  // namespace MXKernels::detail::mxk
