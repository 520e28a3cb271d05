// The kernel as a TensorRT plugin. The ONNX parser finds it by the node's operator name.
#include <NvInferRuntime.h>

#include "launch.h"

namespace {

using namespace nvinfer1;

constexpr char kName[] = "GatedCrossAttention", kVersion[] = "1", kNamespace[] = "";
enum Input { kQuery, kKey, kValue, kOther, kGateWeight, kGateBias, kKeyLengths, kInputs };
constexpr PluginFieldCollection kNoFields{};

class Plugin final : public IPluginV3,
                     public IPluginV3OneCore,
                     public IPluginV3OneBuild,
                     public IPluginV3OneRuntime {
 public:
  IPluginCapability* getCapabilityInterface(PluginCapabilityType type) noexcept override {
    if (type == PluginCapabilityType::kBUILD) return static_cast<IPluginV3OneBuild*>(this);
    if (type == PluginCapabilityType::kRUNTIME) return static_cast<IPluginV3OneRuntime*>(this);
    return static_cast<IPluginV3OneCore*>(this);
  }
  IPluginV3* clone() noexcept override { return new Plugin; }
  IPluginV3* attachToContext(IPluginResourceContext*) noexcept override { return clone(); }
  const char* getPluginName() const noexcept override { return kName; }
  const char* getPluginVersion() const noexcept override { return kVersion; }
  const char* getPluginNamespace() const noexcept override { return kNamespace; }
  const PluginFieldCollection* getFieldsToSerialize() noexcept override { return &kNoFields; }
  int32_t getNbOutputs() const noexcept override { return 1; }

  int32_t getOutputDataTypes(DataType* outputs, int32_t, const DataType* inputs,
                             int32_t) const noexcept override {
    outputs[0] = inputs[kQuery];
    return 0;
  }

  int32_t getOutputShapes(const DimsExprs* inputs, int32_t, const DimsExprs*, int32_t,
                          DimsExprs* outputs, int32_t, IExprBuilder&) noexcept override {
    outputs[0] = inputs[kQuery];
    return 0;
  }

  bool supportsFormatCombination(int32_t position, const DynamicPluginTensorDesc* tensors, int32_t,
                                 int32_t) noexcept override {
    const DataType type = tensors[position].desc.type;
    if (tensors[position].desc.format != TensorFormat::kLINEAR) return false;
    if (position == kKeyLengths) return type == DataType::kINT32;
    if (position != kQuery) return type == tensors[kQuery].desc.type;
    return type == DataType::kFLOAT || type == DataType::kHALF || type == DataType::kBF16;
  }

  int32_t configurePlugin(const DynamicPluginTensorDesc* inputs, int32_t count,
                          const DynamicPluginTensorDesc*, int32_t) noexcept override {
    if (count != kInputs) return 1;
    const int64_t width = inputs[kGateBias].max.d[0];
    return width % kHeadWidth || width > kHeadWidth * kMaxHeads;
  }

  size_t getWorkspaceSize(const DynamicPluginTensorDesc* inputs, int32_t,
                          const DynamicPluginTensorDesc*, int32_t) const noexcept override {
    const Dims& most = inputs[kQuery].max;
    return most.d[0] * most.d[1] * most.d[2] * sizeof(uint16_t);
  }

  int32_t onShapeChange(const PluginTensorDesc*, int32_t, const PluginTensorDesc*,
                        int32_t) noexcept override {
    return 0;
  }

  int32_t enqueue(const PluginTensorDesc* descriptions, const PluginTensorDesc*,
                  const void* const* inputs, void* const* outputs, void* workspace,
                  cudaStream_t stream) noexcept override {
    const Dims& query = descriptions[kQuery].dims;
    const DataType type = descriptions[kQuery].type;
    const AffettoProblem problem{
        inputs[kQuery], inputs[kKey], inputs[kValue], inputs[kOther], inputs[kGateWeight],
        inputs[kGateBias], static_cast<const int32_t*>(inputs[kKeyLengths]), outputs[0],
        workspace, int32_t(query.d[0]), int32_t(query.d[1]),
        int32_t(descriptions[kKey].dims.d[1]), int32_t(query.d[2]),
        type == DataType::kHALF ? kAffettoHalf
                                : type == DataType::kBF16 ? kAffettoBfloat16 : kAffettoFloat};
    return affetto_gated_attention(&problem, stream);
  }
};

class Creator final : public IPluginCreatorV3One {
 public:
  IPluginV3* createPlugin(const char*, const PluginFieldCollection*,
                          TensorRTPhase) noexcept override {
    return new Plugin;
  }
  const PluginFieldCollection* getFieldNames() noexcept override { return &kNoFields; }
  const char* getPluginName() const noexcept override { return kName; }
  const char* getPluginVersion() const noexcept override { return kVersion; }
  const char* getPluginNamespace() const noexcept override { return kNamespace; }
};

}  // namespace

// Loading the library is enough, which is all that Triton's TensorRT backend does.
REGISTER_TENSORRT_PLUGIN(Creator);
