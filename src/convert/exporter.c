#include "src/convert/exporter.h"

DEFINE_REGISTRY(exporters, Exporter, exporter_at)
