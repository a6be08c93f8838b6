#pragma once

/// 10000 * major + 100 * minor + patch. The build reads the project's version from this line.
#define MXKERNELS_VERSION 10100
