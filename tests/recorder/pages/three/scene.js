// Shadows, multisampling and bloom, with no marks. `?faults` plants three faults. The page counts what it does itself.
import { bloom } from "three/addons/tsl/display/BloomNode.js";
import { mx_fractal_noise_vec3, pass, positionLocal } from "three/tsl";
import * as THREE from "three/webgpu";

const faulty = location.search === "?faults";
const FRAMES = 16;

const renderer = new THREE.WebGPURenderer({ antialias: true });
renderer.setSize(64, 64);
renderer.shadowMap.enabled = true;
document.body.append(renderer.domElement);
await renderer.init();

const scene = new THREE.Scene();
const camera = new THREE.PerspectiveCamera(50, 1, 0.1, 50);
camera.position.set(0, 3, 6);
camera.lookAt(0, 0, 0);
const sun = new THREE.DirectionalLight(0xffffff, 3);
sun.position.set(3, 5, 2);
sun.castShadow = true;
sun.shadow.mapSize.set(64, 64);

function newTexture() {
  const texture = new THREE.DataTexture(new Uint8Array(256 * 256 * 4).fill(200), 256, 256);
  texture.needsUpdate = true;
  return texture;
}

const floor = new THREE.Mesh(
  new THREE.PlaneGeometry(8, 8).rotateX(-Math.PI / 2),
  new THREE.MeshStandardNodeMaterial({ name: "floor", map: newTexture() }),
);
floor.receiveShadow = true;
const box = new THREE.Mesh(new THREE.BoxGeometry(), new THREE.MeshStandardNodeMaterial({ name: "box" }));
box.castShadow = true;
const lava = new THREE.Mesh(
  new THREE.SphereGeometry(0.3, 8, 6).translate(0, 1.5, 0),
  new THREE.MeshPhysicalNodeMaterial({ name: "lava", colorNode: mx_fractal_noise_vec3(positionLocal, 1) }),
);
scene.add(sun, floor, box, lava);

const post = new THREE.RenderPipeline(renderer);
const scenePass = pass(scene, camera);
const color = scenePass.getTextureNode("output");
post.outputNode = color.add(bloom(color, 0.5));

const draws = [];
const textures = [];

async function tick() {
  const frame = draws.length;
  const before = renderer.info.render.drawCalls;
  box.rotation.y = frame / 10;
  lava.visible = frame >= FRAMES / 2 || (frame === 0 && !faulty); // a fault: first drawn in mid-animation
  if (faulty && frame > 0) floor.material.map = newTexture(); // a fault: the last one is never disposed
  textures.push(floor.material.map);
  post.render(); // draws
  draws.push(renderer.info.render.drawCalls - before);
  if (faulty) await renderer.readRenderTargetPixelsAsync(scenePass.renderTarget, 32, 32, 1, 1); // reads
  if (draws.length < FRAMES) return requestAnimationFrame(tick);
  await renderer.backend.device.queue.onSubmittedWorkDone();
  const bytes = [...new Set(textures)].reduce((sum, texture) => sum + texture.image.data.byteLength, 0);
  globalThis.tpextRecorder?.phase(`RESULT ${JSON.stringify({ draws, bytes })}`, () => {});
  globalThis.tpextRecorder?.finish();
}
requestAnimationFrame(tick);
