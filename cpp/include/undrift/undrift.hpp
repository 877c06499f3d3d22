// The whole library.
#pragma once

#include "undrift/align.hpp"
#include "undrift/basdi.hpp"
#include "undrift/correlation.hpp"
#include "undrift/drift.hpp"
#include "undrift/error.hpp"
#include "undrift/estimate.hpp"
#include "undrift/fiducials.hpp"
#include "undrift/localizations.hpp"
#include "undrift/options.hpp"
#include "undrift/tracker.hpp"
