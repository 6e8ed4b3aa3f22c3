import {MASK_VARIABLES, SECOND_ROCM_MASKS} from '../devices/masks.ts';
import {definedVariables, type Environment} from '../text/variables.ts';

/** How the names begin that training stacks take their settings from. */
const FORWARDED_PREFIXES = Object.values({
  pytorch: 'PYTHON TORCH PYTORCH TRITON_ KINETO_ USE_LIBUV DCP_ TP_SOCKET_IFNAME LOGLEVEL',
  frameworks:
    'TF_ XLA_ JAX_ PJRT_ LIBTPU_ KERAS_ MS_ MINDSPORE_ DS_ DEEPSPEED_ HOROVOD_ PL_ LIGHTNING_ NEMO_ HYDRA_',
  libraries: 'MEGATRON_ NVTE_ UB_ FLASH_ATTENTION_ XFORMERS_ BNB_ VLLM_ SGLANG_ RAY_ VERL_ UNSLOTH_',
  huggingFace:
    'HF_ HUGGINGFACE_ HUGGING_FACE_ TRANSFORMERS_ TOKENIZERS_ SAFETENSORS_ DIFFUSERS_ DATASETS_ TRL_',
  accelerate: 'ACCELERATE_ FSDP_ PARALLELISM_CONFIG_',
  collectives: 'NCCL_ RCCL_ HCCL_ CCL_ GLOO_ UCC_ NVSHMEM_ ROCSHMEM_ MSCCL SHARP_COLL_',
  networks: 'UCX_ FI_ OFI_NCCL_ MV2_ RDMAV_ IBV_ MLX5_',
  threadsAndMemory: 'OMP_ KMP_ MKL_ OPENBLAS_ NUMEXPR_ DNNL_ ONEDNN_ RAYON_ MALLOC_ TCMALLOC_',
  nvidia: 'CUDA_ CUBLAS CUDNN_ NVIDIA_TF32_OVERRIDE',
  amd: 'HSA_ HIP_ HIPBLASLT_ ROCBLAS_ MIOPEN_ AMD_SERIALIZE_ AMD_LOG_LEVEL GPU_MAX_HW_QUEUES',
  ascend:
    'ASCEND_ ACL_ ACLNN_ ATB_ TASK_QUEUE_ENABLE COMBINED_ENABLE CPU_AFFINITY_CONF INF_NAN_MODE_ MULTI_STREAM_MEMORY_REUSE NPU_ASD_',
  intel: 'SYCL_ ZE_FLAT_DEVICE_HIERARCHY',
  logging: 'GLOG_ TQDM_ WANDB_ MLFLOW_ COMET_ NEPTUNE_ CLEARML_ SWANLAB_ TENSORBOARD_',
}).flatMap(names => names.split(' '));
const PATH_LISTS = ['PATH', 'LD_LIBRARY_PATH', 'PYTHONPATH'];
const FOLDERS = ['VIRTUAL_ENV', 'CONDA_PREFIX', 'CUDA_HOME', 'ROCM_HOME', 'ROCM_PATH'];
const INSTALLATIONS = [...FOLDERS, 'PATH', 'LD_LIBRARY_PATH', 'PYTHONHOME'];

export const DEVICE_MASKS = [
  ...Object.values(MASK_VARIABLES),
  ...SECOND_ROCM_MASKS,
  'ASCEND_VISIBLE_DEVICES',
];

/** These describe one machine or one process, and would be wrong anywhere else. */
const NEVER_FORWARDED = [
  ...DEVICE_MASKS,
  'ASCEND_DEVICE_ID',
  'HCCL_IF_IP',
  'MS_ROLE',
  'MS_NODE_ID',
  'MS_WORKER_IP',
  'TF_CONFIG',
  'VLLM_HOST_IP',
  'SGLANG_HOST_IP',
];

/** A launcher around ours sets these for each of its own ranks. */
const OF_ONE_RANK = /^(TORCHELASTIC_|(HOROVOD|CCL)_((LOCAL_|CROSS_)?(RANK|SIZE)|HOSTNAME)$)/;

export const isForwarded = (name: string): boolean =>
  /^\w+$/.test(name) &&
  !NEVER_FORWARDED.includes(name) &&
  !OF_ONE_RANK.test(name) &&
  (PATH_LISTS.includes(name) ||
    FOLDERS.includes(name) ||
    FORWARDED_PREFIXES.some(prefix => name.startsWith(prefix)));

/** The launcher's variables that every host gets unasked. */
export const pickForwarded = (environment: Environment): Record<string, string> =>
  Object.fromEntries(Object.entries(definedVariables(environment)).filter(([name]) => isForwarded(name)));

/** An image has its own Python and libraries. Ours may well be in sight there, and must not go before them. */
export const withoutInstallations = (forwarded: Record<string, string>): Record<string, string> =>
  Object.fromEntries(Object.entries(forwarded).filter(([name]) => !INSTALLATIONS.includes(name)));

/** Lays the forwarded variables over a host's own. Paths that the host lacks are left out. */
export function mergeForwarded(
  own: Environment,
  forwarded: Readonly<Record<string, string>>,
  workdir: string,
  exists: (path: string) => boolean,
): Record<string, string> {
  const entriesOf = (list: string | undefined): string[] =>
    (list ?? '').split(':').filter(entry => entry !== '');
  const merged: Record<string, string | undefined> = {...own, ...forwarded};
  for (const name of FOLDERS) {
    if (!exists(forwarded[name] ?? '')) merged[name] = own[name];
  }
  for (const name of PATH_LISTS) {
    const first = name === 'PYTHONPATH' ? [workdir] : [];
    const entries = new Set([
      ...first,
      ...entriesOf(forwarded[name]).filter(exists),
      ...entriesOf(own[name]),
    ]);
    merged[name] = entries.size === 0 ? undefined : [...entries].join(':');
  }
  return definedVariables(merged);
}
